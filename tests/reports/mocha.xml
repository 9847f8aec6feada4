<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="Mocha Tests" time="0.006" tests="9" failures="2" skipped="2">
  <testsuite name="Root Suite" timestamp="2026-12-25T12:59:43" tests="0" time="0.000" failures="0">
  </testsuite>
  <testsuite name="the sink" timestamp="2026-12-25T12:59:43" tests="6" file="mocha.test.js" time="0.006" failures="2">
    <testcase name="the sink Passes" time="0.000" classname="Passes">
    </testcase>
    <testcase name="the sink Fails" time="0.000" classname="Fails">
      <failure message="two rows were lost" type="AssertionError"><![CDATA[AssertionError [ERR_ASSERTION]: two rows were lost
    at Context.<anonymous> (mocha.test.js:5:28)
    at process.processImmediate (node:internal/timers:483:21)]]></failure>
    </testcase>
    <testcase name="the sink Repeats" time="0.000" classname="Repeats">
    </testcase>
    <testcase name="the sink Repeats" time="0.000" classname="Repeats">
    </testcase>
    <testcase name="the sink FailsOnce" time="0.001" classname="FailsOnce">
      <failure message="1 == 2" type="AssertionError"><![CDATA[AssertionError [ERR_ASSERTION]: 1 == 2
    at Context.<anonymous> (mocha.test.js:7:59)
    at process.processImmediate (node:internal/timers:483:21)

      + expected - actual

      -1
      +2
      ]]></failure>
    </testcase>
    <testcase name="the sink FailsOnce" time="0.000" classname="FailsOnce">
    </testcase>
  </testsuite>
  <testsuite name="a batch" timestamp="2026-12-25T12:59:43" tests="3" file="mocha.test.js" time="0.000" failures="0">
    <testcase name="a batch is kept when small" time="0.000" classname="is kept when small">
    </testcase>
  </testsuite>
</testsuites>