const assert = require("node:assert");

describe("the sink", () => {
  it("Passes", () => {});
  it("Fails", () => assert.fail("two rows were lost"));
  for (const size of [1, 2]) it("Repeats", () => {});
  for (const size of [1, 2]) it("FailsOnce", () => assert.equal(size, 2));
});

describe("a batch", () => {
  it("is kept when small", () => {});
  it.skip("is kept when large", () => {});
  it("is kept when empty", function () { this.skip(); });
});
