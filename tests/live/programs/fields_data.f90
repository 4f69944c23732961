! Modules that `fields.f90` uses from another file, one of them only through the other.
module units
  real(8) :: gravity = 9.75d0
end module

module settings
  use units
  integer :: rounds = 3, width = 80, depth = 1
  integer, allocatable :: spare(:)
end module
