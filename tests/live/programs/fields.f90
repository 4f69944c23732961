! The answers are at the end. Only gfortran describes those marked `gnu`, and `ranked` needs DWARF 5.
module mesh
  implicit none
  type cell
    real :: heat
    integer, allocatable :: ids(:)
    character(len=3) :: tag
    character(len=:), allocatable :: note
  end type
  type, extends(cell) :: wall
    integer :: height
  end type
  integer, parameter :: most = 5
  integer :: steps = 12, width = 4
  real(8), allocatable :: field(:,:)
  integer, pointer :: loose(:) => null(), backward(:)
  real, pointer :: heats(:)
  real, allocatable :: vast(:,:)
  class(cell), allocatable :: mixed(:)
  type(wall), target :: walls(2)
  integer, pointer, volatile :: nowhere => null()
contains
  subroutine sweep(part, block, n, label, rows, rest, any_rank, extra, thing)
    use settings, only: turns => rounds, spare
    integer, intent(in) :: part(:), block(0:, :), n, rows(n, 2), rest(2, *), any_rank(..)
    character(len=*), intent(in) :: label
    integer, optional :: extra
    class(cell) :: thing
    integer :: fixed(2, 3), shifted(-1:1), made(n), empty(0)
    integer, volatile :: depth
    logical, volatile :: done
    complex, volatile :: z
    real(10), volatile :: long(2)
    character(len=2) :: words(2)
    integer :: total, pair(2)
    common /sums/ total, pair
    integer, parameter :: limit = 9
    fixed = reshape([11, 21, 12, 22, 13, 23], [2, 3])
    shifted = [7, 8, 9]
    made = part + 1
    done = .true.
    z = (1.5, 2.5)
    long = [0.5, 2.25]
    words = ['ab', 'cd']
    total = 77
    pair = [rows(1, 1), rest(1, 2)]
    depth = block(0, 1) + turns
    call finish
    print *, fixed, shifted, made, empty, done, z, long, words, label, depth, thing%heat, rank(any_rank), present(extra)
  contains
    subroutine finish
      nowhere = depth
    end subroutine
  end subroutine
end module

program simulate
  use mesh
  implicit none
  integer, target :: whole(6) = [10, 20, 30, 40, 50, 60]
  integer :: table(3, 3) = reshape([1, 2, 3, 4, 5, 6, 7, 8, 9], [3, 3])
  integer, allocatable :: counts(:)
  allocate(field(0:5, 2:3))
  field = 1.5d0
  field(5, 3) = 2
  allocate(vast(2000, 1000), source=0.5)
  vast(2000, 1000) = 1
  allocate(wall :: mixed(2))
  mixed(2)%heat = 8
  counts = [4, 5, 6]
  backward => whole(5:1:-2)
  walls(1)%heat = 0.25
  walls(1)%ids = [1, 2]
  walls(1)%tag = 'top'
  walls(1)%note = 'first'
  walls(1)%height = 3
  walls(2)%heat = 0.75
  heats => walls%heat
  call sweep(whole(1:6:2), table(2:3, 1:3:2), 3, 'north', table, table, table(1:2, 1:1), thing=walls(1))
  print *, counts
end program

! static steps => 12
! static mesh::steps => 12
! static Steps => 12
! static width => 4
! static settings::width => 80
! static gravity => 9.75
! static spare => <not allocated>
! static spare(1) => <not allocated>
! static loose => <not associated>
! static field => {[0,2] = 1.5 <repeats 11 times>, [5,3] = 2}
! static field[5,3] => 2
! static vast => {[1,1] = 0.5 <repeats 1999999 times>, [2000,1000] = 1}
! static mixed(2)%heat => 8
! static backward => {[1] = 50, [2] = 30, [3] = 10}
! static heats => {[1] = 0.25, [2] = 0.75}
! static walls(1)%ids => {[1] = 1, [2] = 2}
! static walls(1)%cell%tag => "top"
! static walls[2].ids => <not allocated>
! static walls(1)%HEIGHT => 3
! static whole => {[1] = 10, [2] = 20, [3] = 30, [4] = 40, [5] = 50, [6] = 60}
! static table(2,3) => 8
! static total => 77
! static pair => {[1] = 1, [2] = 3}
! local counts => {[1] = 4, [2] = 5, [3] = 6}
! local counts[1] => 4
! local part => {[1] = 10, [2] = 30, [3] = 50}
! local part(n) => 50
! local block => {[0,1] = 2, [1,1] = 3, [0,2] = 8, [1,2] = 9}
! local rows => {[1,1] = 1, [2,1] = 2, [3,1] = 3, [1,2] = 4, [2,2] = 5, [3,2] = 6}
! local rest => <unknown extent>
! local rest(2,3) => 6
! local fixed => {[1,1] = 11, [2,1] = 21, [1,2] = 12, [2,2] = 22, [1,3] = 13, [2,3] = 23}
! local shifted => {[-1] = 7, [0] = 8, [1] = 9}
! local shifted(-1) => 7
! local made => {[1] = 11, [2] = 31, [3] = 51}
! local empty => {}
! local done => true
! local z => 1.5 + 2.5i
! local long => {[1] = 0.5, [2] = 2.25}
! local words => {[1] = "ab", [2] = "cd"}
! gnu depth => 5
! gnu limit => 9
! gnu most => 5
! gnu turns => 3
! gnu label => "north"
! local extra => <not present>
! ranked any_rank => {[1,1] = 1, [2,1] = 2}
! local thing%heat => 0.25
! gnu *walls(1)%note => "first"
