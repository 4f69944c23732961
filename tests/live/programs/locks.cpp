// Threads that wait for each other. The argument says how, and it prints each one's ID.
#include <pthread.h>
#include <unistd.h>
#include <cstdio>
#include <string>
#include <thread>
pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t both;
std::string how;
void take(const char* name, pthread_mutex_t* first, pthread_mutex_t* second) {
  dprintf(1, "%s %d\n", name, gettid());
  pthread_mutex_lock(first);
  pthread_barrier_wait(&both);
  timespec later{time(0) + 999, 0};
  if (how == "timed" && first == &journal) pthread_mutex_timedlock(second, &later);
  if (how == "held" && first == &journal) pause();
  pthread_mutex_lock(second); // in take
}
void configure(pthread_mutex_t* mutex) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  if (how == "robust") pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  if (how == "recursive") pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  pthread_mutex_init(mutex, &attributes);
}
int main(int, char** argv) {
  how = argv[1];
  configure(&accounts), configure(&journal);
  pthread_barrier_init(&both, 0, how == "self" ? 1 : 2);
  if (how == "self") take("main", &accounts, &accounts);
  std::thread deposit(take, "deposit", &accounts, &journal);
  if (how == "join") {
    dprintf(1, "main %d\n", gettid());
    pthread_mutex_lock(&journal);
    pthread_barrier_wait(&both);
    deposit.join();
  }
  std::thread(take, "audit", &journal, &accounts).join();
}
