import shapes.flat;

int main() { return total({nullptr}); }
