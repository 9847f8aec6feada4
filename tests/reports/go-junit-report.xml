<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="6" failures="1" skipped="1">
	<testsuite name="example.org/sink" tests="6" failures="1" errors="0" id="0" skipped="1" time="0.003">
		<testcase name="TestPasses" classname="example.org/sink" time="0.000">
			<system-out><![CDATA[    sink_test.go:8: COVERS printed@kafka]]></system-out>
		</testcase>
		<testcase name="TestFails" classname="example.org/sink" time="0.000">
			<failure message="Failed"><![CDATA[    sink_test.go:10: two rows were lost]]></failure>
		</testcase>
		<testcase name="TestSkipsOneCase" classname="example.org/sink" time="0.000"></testcase>
		<testcase name="TestSkipsOneCase/large" classname="example.org/sink" time="0.000">
			<skipped message="Skipped"><![CDATA[    sink_test.go:23: too slow]]></skipped>
		</testcase>
		<testcase name="TestRepeats" classname="example.org/sink" time="0.000"></testcase>
		<testcase name="TestRepeats" classname="example.org/sink" time="0.000"></testcase>
	</testsuite>
</testsuites>
