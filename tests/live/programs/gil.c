#include <pthread.h>
#include <unistd.h>
static pthread_mutex_t cache = PTHREAD_MUTEX_INITIALIZER;
static volatile int is_locked, may_return;
void lock_and_return(void) {
  pthread_mutex_lock(&cache);
  for (is_locked = 1; !may_return;) usleep(1000);
}
void wait_until_locked(void) { while (!is_locked) usleep(1000); }
void let_return_and_lock(void) { may_return = 1; pthread_mutex_lock(&cache); }
