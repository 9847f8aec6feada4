<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testcase name="Passes" time="0.001722" classname="test"/>
	<testsuite name="the sink" time="0.001912" disabled="0" errors="0" tests="3" failures="1" skipped="2">
		<testcase name="Fails" time="0.000651" classname="test" failure="two rows were [31mlost[0m">
			<failure type="testCodeFailure" message="two rows were [31mlost[0m">
Error [ERR_TEST_FAILURE]: two rows were [31mlost[0m
    at new Promise (&lt;anonymous>)
    at Array.map (&lt;anonymous>) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: two rows were [31mlost[0m
      at TestContext.&lt;anonymous> (node.test.js:6:31)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Test.start (node:internal/test_runner/test:702:17)
      at node:internal/test_runner/test:1133:71
      at node:internal/per_context/primordials:482:82
      at new Promise (&lt;anonymous>)
      at new SafePromise (node:internal/per_context/primordials:450:29)
      at node:internal/per_context/primordials:482:9
      at Array.map (&lt;anonymous>)
}
			</failure>
		</testcase>
		<testcase name="Skips" time="0.000246" classname="test">
			<skipped type="skipped" message="no broker"/>
		</testcase>
		<testcase name="IsToDo" time="0.000246" classname="test">
			<skipped type="todo" message="true"/>
		</testcase>
	</testsuite>
	<!-- tests 4 -->
	<!-- suites 1 -->
	<!-- pass 1 -->
	<!-- fail 1 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 1 -->
	<!-- duration_ms 161.158989 -->
</testsuites>
