cmake_minimum_required(VERSION 3.16)
project(mixed C CXX Fortran)
find_package(OpenMP REQUIRED)

add_library(kernels STATIC kernels.c)
target_link_libraries(kernels PUBLIC OpenMP::OpenMP_C)

add_executable(from_cpp main.cpp)
target_link_libraries(from_cpp kernels OpenMP::OpenMP_CXX)

add_library(shared SHARED kernels.c)
add_executable(through_shared main.cpp)
target_link_libraries(through_shared shared OpenMP::OpenMP_CXX)

add_executable(from_fortran main.f90 kernels.c)
target_link_libraries(from_fortran OpenMP::OpenMP_Fortran)
