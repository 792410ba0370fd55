ainic_tests(fabric USES fabric)
add_dependencies(fabric_tests faulty_verbs hip_stand_in)
