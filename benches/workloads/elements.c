// A large array, in which no two elements are equal.
int numbers[10000000];

int main(void) {
  for (int i = 0; i < 10000000; i++) numbers[i] = 3 * i;
  __builtin_trap();
}
