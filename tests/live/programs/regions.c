// OpenMP regions and a cold part in main, none of which is main itself. The argument picks the one that faults.
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int *volatile nowhere;

int main(int argc, char **argv) {
    volatile int config = 42;
    if (!strcmp(argv[1], "first") || !strcmp(argv[1], "worker")) {
        int guilty = !strcmp(argv[1], "worker");
#pragma omp parallel num_threads(2) // in opening
        if (omp_get_thread_num() == guilty)
            *nowhere = 1; // in region
    }
    if (!strcmp(argv[1], "task")) {
#pragma omp parallel num_threads(1)
#pragma omp task
        *nowhere = 2; // in task
    }
    if (!strcmp(argv[1], "again")) {
        char *arguments[] = {argv[0], "cold", 0};
        int (*volatile self)(int, char **) = main;
        config += self(2, arguments); // in again
    }
    if (!strcmp(argv[1], "cold"))
        abort(); // in cold
    return config;
}
