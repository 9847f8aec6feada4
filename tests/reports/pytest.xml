<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="1" skipped="2" tests="5" time="0.065" timestamp="2026-12-25T06:46:33.522461+00:00"><testcase classname="pytest_sink" name="test_Passes" time="0.001"><properties><property name="invariant" value="property@kafka" /></properties><system-out>--------------------------------- Captured Out ---------------------------------
COVERS printed@kafka

</system-out></testcase><testcase classname="pytest_sink" name="test_Fails" time="0.000"><failure message="Failed: two rows were lost">def test_Fails():
&gt;       pytest.fail("two rows were lost")
E       Failed: two rows were lost

pytest_sink.py:12: Failed</failure><system-out>--------------------------------- Captured Out ---------------------------------

</system-out></testcase><testcase classname="pytest_sink" name="test_Skips" time="0.000"><skipped type="pytest.skip" message="no broker">pytest_sink.py:16: no broker</skipped><system-out>--------------------------------- Captured Out ---------------------------------

</system-out><system-out>--------------------------------- Captured Out ---------------------------------

</system-out></testcase><testcase classname="pytest_sink" name="test_IsExpectedToFail" time="0.000"><skipped type="pytest.xfail" message="known" /><system-out>--------------------------------- Captured Out ---------------------------------

</system-out></testcase><testcase classname="pytest_sink" name="test_Retries" time="0.001"><system-out>--------------------------------- Captured Out ---------------------------------

</system-out></testcase><testcase classname="pytest_sink" name="test_Retries" time="0.000"><system-out>--------------------------------- Captured Out ---------------------------------

</system-out></testcase></testsuite></testsuites>