ainic_tests(guard)
