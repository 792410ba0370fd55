ainic_module(test_support USES base tree LINKS GTest::gmock)
target_include_directories(ainic_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(ainic_test_support PRIVATE -O0)
target_compile_definitions(ainic_test_support PRIVATE
  AINIC_SOURCE_DIR="${PROJECT_SOURCE_DIR}" AINIC_BINARY_DIR="${PROJECT_BINARY_DIR}")
