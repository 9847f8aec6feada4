const { describe, test } = require("node:test");

test("Passes", () => {});

describe("the sink", () => {
  test("Fails", () => { throw new Error("two rows were \u001b[31mlost\u001b[0m"); });
  test("Skips", { skip: "no broker" }, () => {});
  test("IsToDo", { todo: true }, () => {});
});
