<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="4" failures="1" errors="0" time="0.349">
    <testsuite name="vitest.test.js" timestamp="2026-12-25T12:59:05.778Z" tests="4" failures="1" errors="0" skipped="1" time="0.009576434">
        <testcase classname="vitest.test.js" name="Passes" time="0.000817922">
        </testcase>
        <testcase classname="vitest.test.js" name="Fails" time="0.007657761">
            <failure message="expected 2 to be +0 // Object.is equality" type="AssertionError">
AssertionError: expected 2 to be +0 // Object.is equality

- Expected
+ Received

- 0
+ 2

 ❯ vitest.test.js:4:31
            </failure>
        </testcase>
        <testcase classname="vitest.test.js" name="GET /users" time="0.000145312">
        </testcase>
        <testcase classname="vitest.test.js" name="GET /users/:id" time="0">
            <skipped/>
        </testcase>
    </testsuite>
</testsuites>
