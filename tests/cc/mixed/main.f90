program main
  use iso_c_binding
  use omp_lib
  implicit none
  interface
    subroutine twice(n, v) bind(c)
      import
      integer(c_int), value :: n
      real(c_double) :: v(*)
    end subroutine
  end interface
  real(c_double), allocatable :: v(:)
  integer :: inside, after

  v = [1d0, 2d0, 3d0]
  !$omp target data map(tofrom: v)
  call twice(3, v)
  inside = nint(v(3))
  !$omp end target data
  !$omp target enter data map(to: v)
  call twice(3, v)
  after = nint(v(3))
  !$omp target exit data map(from: v)
  print '(*(i0, :, 1x))', omp_get_num_devices(), inside, after, nint(v(3))
end program
