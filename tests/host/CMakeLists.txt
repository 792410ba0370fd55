ainic_tests(host USES host)
