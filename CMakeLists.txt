cmake_minimum_required(VERSION 3.22)
project(ainic VERSION 0.1.0 LANGUAGES C CXX)

option(AINIC_TESTS "Build the tests and benchmarks" OFF)
option(AINIC_PORTABLE "Link statically and make packages; see packaging/build" OFF)
option(AINIC_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Static archives where the system has them: loading their shared forms would take most of a short command's time.
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a .so)
endif()
include(cmake/Dependencies.cmake)
set(CMAKE_FIND_LIBRARY_SUFFIXES .so .a)
include(cmake/Modules.cmake)

ainic_add_subdirectories(src)
include(cmake/Install.cmake)

if(AINIC_TESTS)
  find_package(GTest REQUIRED)
  include(GoogleTest)
  enable_testing()
  ainic_add_subdirectories(tests)
  ainic_add_subdirectories(bench)
  ainic_add_subdirectories(examples)
endif()
