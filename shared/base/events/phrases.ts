/**
 * Words by which the doctor knows a line of a log. Stored events have only a line's text, so whoever writes such a line
 * takes its words from here.
 */
export const REFUSED_NODE = "refused node";
export const REFUSED_KEY = "refused a process";
export const CANNOT_REACH = "cannot reach";
export const STARTED_AGAIN = "started again";
export const STOPPING = "stopping, as it was told to";
export const EXITED = "exited with status";
export const CUT_OFF = "the body was cut off";
