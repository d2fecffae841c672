/** Operators on whole columns. Adding 0 turns −0 into 0. */
import { Doubles, Out, setVector, vectorAt } from "./common";

export function add(a: Doubles, b: Doubles, count: i32, results: Out<Doubles>): void {
  for (let row = 0; row < count; row += 2) put(results, row, f64x2.add(vectorAt(a, row), vectorAt(b, row)));
}

export function subtract(a: Doubles, b: Doubles, count: i32, results: Out<Doubles>): void {
  for (let row = 0; row < count; row += 2) put(results, row, f64x2.sub(vectorAt(a, row), vectorAt(b, row)));
}

export function multiply(a: Doubles, b: Doubles, count: i32, results: Out<Doubles>): void {
  for (let row = 0; row < count; row += 2) put(results, row, f64x2.mul(vectorAt(a, row), vectorAt(b, row)));
}

export function divide(a: Doubles, b: Doubles, count: i32, results: Out<Doubles>): void {
  for (let row = 0; row < count; row += 2) put(results, row, f64x2.div(vectorAt(a, row), vectorAt(b, row)));
}

export function roundDown(values: Doubles, count: i32, results: Out<Doubles>): void {
  for (let row = 0; row < count; row += 2) put(results, row, f64x2.floor(vectorAt(values, row)));
}

function put(results: Doubles, row: i32, pair: v128): void {
  setVector(results, row, f64x2.add(pair, f64x2.splat(0)));
}
