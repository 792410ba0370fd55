ainic_tests(cli USES check)
add_dependencies(cli_tests rccl-gin-ainic)  # For `env --gin`.
