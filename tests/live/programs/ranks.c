// A rank of a hung job. It closes its output once it is where its argument says.
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
const char* at;
int is(const char* place) { return !strncmp(at, place, strlen(place)); }
#define STAY_IF(place) if (is(place)) for (close(1);;)
int poll_left(void) { STAY_IF("left"); return 0; }
int poll_right(void) { STAY_IF("right"); return 0; }
void back_off(void) { STAY_IF("nap") usleep(50000000); }
void exchange(void) { for (;;) { poll_left(); poll_right(); back_off(); STAY_IF("loop"); } }
void load_batch(void) { int ends[2]; pipe(ends); close(1); read(ends[0], ends, 1); }
void raw_wait(void) { int word = 0; close(1); syscall(SYS_futex, &word, 0, 0, 0); }
void barrier(void) { close(1); pause(); }
void progress_shared(void) { STAY_IF("mpi_shared"); }
void progress_network(void) { for (close(1);;); }
void MPI_Allreduce(void) { progress_shared(); progress_network(); }
void MPI_Recv(void) { progress_network(); }
void sum_gradients(void) { MPI_Allreduce(); }
void fetch_weights(void) { MPI_Recv(); }
int main(int argc, char** argv) {
  at = argv[1];
  if (is("read")) load_batch();
  if (is("futex")) raw_wait();
  if (is("barrier")) barrier();
  if (is("mpi_recv")) fetch_weights();
  if (is("mpi")) sum_gradients();
  exchange();
}
