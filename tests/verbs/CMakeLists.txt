ainic_tests(verbs USES verbs)
