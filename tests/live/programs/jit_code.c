// What a JIT compiler runs. It reads through a null pointer.
struct table { int rows; const int *cells; };
int lookups = 40;

__attribute__((noinline)) int cell(const struct table *table, int row) {
    return table->cells[row]; // in cell
}

__attribute__((noinline)) int total(const struct table *table, int first) {
    lookups++;
    return cell(table, first + 2) + table->rows; // in total
}

int main(int count, char **words) {
    struct table table = {12, (const int *)words[count]};
    return total(&table, count) + 1; // in main
}
