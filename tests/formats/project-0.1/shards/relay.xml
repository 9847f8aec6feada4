<testsuite name="relay" tests="1"><testcase classname="relay" name="TestOrder"/></testsuite>
