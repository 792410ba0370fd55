ainic_tests(cli)
