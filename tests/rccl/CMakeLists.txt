ainic_tests(rccl USES rccl)
add_dependencies(rccl_tests rccl-gin-ainic)
