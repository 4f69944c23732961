// Starts threads that wait for a job, and returns once all of them do.
void start_workers(int count);
