#pragma once

struct Job {
  int number;
};

using Step = void (*)(Job&, int depth);
bool add_step(Step step);
void proceed(Job& job, int depth);
