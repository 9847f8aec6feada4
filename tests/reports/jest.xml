<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="5" failures="1" errors="0" time="0.463">
  <testsuite name="the sink" errors="0" failures="1" skipped="1" timestamp="2026-12-25T12:59:03" time="0.311" tests="5">
    <testcase classname="the sink Passes" name="the sink Passes" time="0.002">
    </testcase>
    <testcase classname="the sink Fails" name="the sink Fails" time="0.003">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: 0
Received: 2
    at Object.toBe (jest.test.js:3:35)
    at Promise.finally.completed (node_modules/jest-circus/build/jestAdapterInit.js:1834:28)
    at new Promise (&lt;anonymous&gt;)
    at callAsyncCircusFn (node_modules/jest-circus/build/jestAdapterInit.js:1774:10)
    at _callCircusTest (node_modules/jest-circus/build/jestAdapterInit.js:1167:40)
    at _runTestInContext (node_modules/jest-circus/build/jestAdapterInit.js:1103:3)
    at runTestWithContext (node_modules/jest-circus/build/jestAdapterInit.js:996:5)
    at _runTestsForDescribeBlockOnce (node_modules/jest-circus/build/jestAdapterInit.js:1008:11)
    at _runTestsForDescribeBlock (node_modules/jest-circus/build/jestAdapterInit.js:824:5)
    at _runTestsForDescribeBlockOnce (node_modules/jest-circus/build/jestAdapterInit.js:1003:11)
    at _runTestsForDescribeBlock (node_modules/jest-circus/build/jestAdapterInit.js:824:5)
    at run (node_modules/jest-circus/build/jestAdapterInit.js:789:3)
    at runAndTransformResultsToJestFormat (node_modules/jest-circus/build/jestAdapterInit.js:2300:21)
    at jestAdapter (node_modules/jest-circus/build/runner.js:111:19)
    at runTestInternal (node_modules/jest-runner/build/index.js:247:16)
    at runTest (node_modules/jest-runner/build/index.js:315:7)</failure>
    </testcase>
    <testcase classname="the sink Skips" name="the sink Skips" time="0">
      <skipped/>
    </testcase>
    <testcase classname="the sink IsToDo" name="the sink IsToDo" time="0">
    </testcase>
    <testcase classname="the sink Repeats" name="the sink Repeats" time="0">
    </testcase>
    <testcase classname="the sink Repeats" name="the sink Repeats" time="0">
    </testcase>
  </testsuite>
</testsuites>