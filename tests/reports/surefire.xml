<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" name="org.example.SinkTest" tests="4" failures="1" errors="0" skipped="0" flakes="2">
  <testcase name="Passes" classname="org.example.SinkTest" time="1,204.5">
    <system-out><![CDATA[COVERS printed@kafka
]]></system-out>
  </testcase>
  <testcase name="Retries" classname="org.example.SinkTest" time="0.01">
    <flakyFailure message="the first attempt" type="java.lang.AssertionError">
      <stackTrace>java.lang.AssertionError: the first attempt</stackTrace>
    </flakyFailure>
  </testcase>
  <testcase name="RetriesAfterAnError" classname="org.example.SinkTest" time="0.01">
    <flakyError message="no broker" type="java.io.IOException">
      <stackTrace>java.io.IOException: no broker</stackTrace>
    </flakyError>
  </testcase>
  <testcase name="Fails" classname="org.example.SinkTest" time="0.01">
    <failure message="two rows were lost" type="java.lang.AssertionError"/>
    <rerunFailure message="two rows were lost" type="java.lang.AssertionError">
      <stackTrace>java.lang.AssertionError: two rows were lost</stackTrace>
    </rerunFailure>
  </testcase>
</testsuite>
