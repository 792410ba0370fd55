ainic_tests(regress USES regress)
