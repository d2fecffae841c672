export { Dice } from "../../simulator/dice.ts";
