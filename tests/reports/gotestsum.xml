<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="9" failures="3" errors="0" time="17.020869">
	<testsuite tests="9" failures="3" time="0.006000" name="example.org/sink" timestamp="2026-12-25T06:46:14Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="example.org/sink" name="TestFails" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestFails&#xA;    sink_test.go:10: two rows were lost&#xA;--- FAIL: TestFails (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.org/sink" name="TestRetries" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestRetries&#xA;    sink_test.go:17: the first attempt&#xA;--- FAIL: TestRetries (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.org/sink" name="TestFails" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestFails&#xA;    sink_test.go:10: two rows were lost&#xA;--- FAIL: TestFails (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.org/sink" name="TestSkips" time="0.000000">
			<skipped message="=== RUN   TestSkips&#xA;    sink_test.go:12: no broker&#xA;--- SKIP: TestSkips (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="example.org/sink" name="TestSkipsOneCase/large" time="0.000000">
			<skipped message="=== RUN   TestSkipsOneCase/large&#xA;    sink_test.go:23: too slow&#xA;--- SKIP: TestSkipsOneCase/large (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="example.org/sink" name="TestPasses" time="0.000000"></testcase>
		<testcase classname="example.org/sink" name="TestSkipsOneCase/small" time="0.000000"></testcase>
		<testcase classname="example.org/sink" name="TestSkipsOneCase" time="0.000000"></testcase>
		<testcase classname="example.org/sink" name="TestRetries" time="0.000000"></testcase>
	</testsuite>
</testsuites>