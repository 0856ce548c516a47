cmake_minimum_required(VERSION 3.18)
project(shapes C)
set(CMAKE_C_STANDARD 11)
find_package(OpenMP 4.5 REQUIRED)

add_library(shapes STATIC shapes/multiply.c shapes/square.c shapes/sum.c shapes/unused.c)
target_include_directories(shapes SYSTEM PUBLIC shapes)
target_link_libraries(shapes PUBLIC OpenMP::OpenMP_C)

add_executable(program main.c)
target_link_libraries(program PRIVATE shapes)
