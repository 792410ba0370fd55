# For real NICs. They run only with `ctest -C cluster`.
function(cluster_suite name label filter)
  add_test(NAME ${name} CONFIGURATIONS cluster
    COMMAND ${PROJECT_SOURCE_DIR}/tools/on-two-nodes $<TARGET_FILE:gin_suite> --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES LABELS "cluster;${label}" RUN_SERIAL ON TIMEOUT 900)
endfunction()

cluster_suite(Gin_InitializePlugin a_gin_control GinInit.InitializePlugin)
cluster_suite(A14_Gin_EnableZeroSkipsInit a_gin_enable_gate GinInit.GinEnableZeroSkipsInit)
cluster_suite(A15_Gin_AinicSelectsCastBackend a_gin_ainic_backend GinInit.AinicSelectsCastBackend)
cluster_suite(Gin_DataPath a_gin_data_path GinData.*:GinMix.*)
cluster_suite(Gin_Failures a_gin_failures GinFailure.*:GinInit.AFailure*)
