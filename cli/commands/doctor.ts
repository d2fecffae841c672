import type { SheetName } from "../../shared/wire/protocol/doctor.ts";
import { patientOf } from "../doctor/patient.ts";
import { findingsInWords, inquiryInWords, sheetInWords } from "../doctor/words.ts";
import type { Target } from "../options.ts";
import { print } from "../print.ts";

export async function doctor(
  topic: SheetName | "why",
  request: string | undefined,
  options: Target & { readonly json?: boolean },
): Promise<void> {
  const patient = await patientOf(options);
  const show = (json: object, text: () => string): void => print(options.json ? JSON.stringify(json, null, 2) : text());
  if (topic === "why") {
    const inquiry = await patient.why(request);
    show(inquiry, () => inquiryInWords(inquiry));
  } else if (topic === "findings") {
    const findings = await patient.findings();
    show({ findings }, () => findingsInWords(findings));
  } else {
    const rows = await patient.sheet(topic);
    show({ [topic]: rows }, () => sheetInWords(topic, rows));
  }
}
