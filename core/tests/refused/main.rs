//! What must not compile gets an error at that spot, which says what to write.
//!
//! After a change to a message, `TRYBUILD=overwrite` writes the expected output again.

#[test]
fn each_case_gets_its_errors() {
    trybuild::TestCases::new().compile_fail("tests/refused/cases/*.rs");
}
