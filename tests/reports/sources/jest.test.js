describe("the sink", () => {
  test("Passes", () => {});
  test("Fails", () => { expect(2).toBe(0); });
  test.skip("Skips", () => {});
  test.todo("IsToDo");
  test.each([1, 2])("Repeats", () => {});
});
