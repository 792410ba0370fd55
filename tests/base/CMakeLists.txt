ainic_tests(base USES base report tree)
