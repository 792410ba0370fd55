ainic_tests(cli USES check)
