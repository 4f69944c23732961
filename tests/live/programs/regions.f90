! A fault in an OpenMP region of a program that is called main, or with an argument a call of the runtime's abort.
program main
  integer, pointer, volatile :: nowhere => null()
  if (command_argument_count() > 0) call abort()
  !$omp parallel num_threads(1)
  nowhere = 1
  !$omp end parallel
  print *, "done"
end program
