<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nextest-run" tests="3" failures="1" errors="0">
  <testsuite name="sink::flush" tests="3" disabled="0" errors="0" failures="1">
    <testcase name="Passes" classname="sink::flush" time="0.004"/>
    <testcase name="Retries" classname="sink::flush" time="0.004">
      <flakyFailure type="test failure">the first attempt
        <system-out>running 1 test</system-out>
      </flakyFailure>
    </testcase>
    <testcase name="Fails" classname="sink::flush" time="0.004">
      <failure type="test failure">two rows were lost</failure>
      <rerunFailure type="test failure">two rows were lost</rerunFailure>
    </testcase>
  </testsuite>
</testsuites>
