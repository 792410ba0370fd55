ainic_tests(fleet USES fleet)
