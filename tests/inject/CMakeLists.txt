ainic_tests(inject)
