# A program of your own on the ainic library. It takes an installed ainic, or with -DAINIC_GIT=URL builds its own.
cmake_minimum_required(VERSION 3.22)
project(fit_image CXX)

if(AINIC_GIT)
  include(FetchContent)
  FetchContent_Declare(ainic GIT_REPOSITORY ${AINIC_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(ainic)
elseif(NOT TARGET ainic::ainic)
  find_package(ainic 0.1 REQUIRED)
endif()

add_executable(fit_image fit_image.cpp)
target_link_libraries(fit_image PRIVATE ainic::check ainic::swap)
