// Crashes in a lambda that a template calls from a range for.
template <class Work> void each(const int (&items)[2], Work work) {
    for (int item : items)
        work(item);
}

int main() {
    int offset = 40, *nowhere = nullptr;
    each({1, 2}, [offset, nowhere](int item) { *nowhere = item + offset; });
}
