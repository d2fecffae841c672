/** Whether everyone gets to the pages: by keyboard, with a screen reader, and through a proxy. */
import { execFileSync, spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { expect, onTestFinished, test } from "vitest";
import { onPath } from "../../bench/harness/browser.ts";
import { freePort } from "../../bench/peers/postgres-server.ts";
import { makeSecrets } from "../../shared/wire/secrets/make.ts";
import { scratch, up } from "../support/processes.ts";
import { db, eventually, PHONE, STARS, visit } from "./support.ts";

const NGINX = onPath("nginx");

export function reachTests() {
  test.each([
    ["light", {}],
    ["dark", PHONE],
  ])(
    "is worked by keys alone, and an accessibility checker finds nothing, in the %s theme",
    async (colorScheme, device) => {
      await db.sql(`${STARS}; INSERT INTO stars VALUES (10, 10, 1); CREATE INDEX ON stars (mag)`);
      await expect(db.sql("INSERT INTO stars VALUES (1, 99, 1)")).rejects.toThrow();
      const { page, text } = await visit("", { colorScheme, ...device });
      const nameInFocus = () =>
        page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
      async function press(name, key = "Tab") {
        for (let count = 0; !(await nameInFocus()).startsWith(name); count++) {
          expect(count, `no ${key} leads to ${name}`).toBeLessThan(40);
          await page.keyboard.press(key);
        }
        await page.keyboard.press("Enter");
      }
      async function check() {
        await page.evaluate(axe.source);
        const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
        expect(violations.map(({ id, nodes }) => [id, nodes.map(({ target }) => `${target}`)])).toEqual([]);
        expect(await page.evaluate("document.documentElement.scrollWidth <= innerWidth")).toBe(true);
      }
      await text(".density .readout").toMatch(/^1 row mapped/);
      await press("Density map");
      await text(".rows .caption").toMatch(/^1 row at/);
      await check();
      await press("Open in the console");
      await press("Run");
      await press("stars");
      await text(".relations li").toContain("mag");
      await check();
      await press("Doctor", "Shift+Tab");
      await text(".findings").toContain("bad_rows");
      await press("Why?");
      await text(".inquiry").toContain("outside");
      await check();
    },
  );

  test.skipIf(!NGINX)("works behind nginx with TLS, as the manual sets that up", async () => {
    const folder = scratch(onTestFinished);
    const file = (name) => join(folder, name);
    await makeSecrets(file("secrets"), ["n1"]);
    const behind = await up(file("data"), ["--nodes", "1", "--secrets", file("secrets")]);
    onTestFinished(() => behind.stop());
    const selfSigned = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -out cert.pem -keyout key.pem";
    execFileSync("openssl", selfSigned.split(" "), { cwd: folder, stdio: "ignore" });
    const manual = readFileSync(new URL("../../docs/security.md", import.meta.url), "utf8");
    const location = /```nginx\n([^`]*)```/.exec(manual)[1].replace("http://127.0.0.1:7070", behind.url);
    const address = `127.0.0.1:${await freePort()}`;
    const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
    writeFileSync(
      file("nginx.conf"),
      `daemon off; master_process off; pid nginx.pid; events {} http { access_log off; ${paths.join(" ")}
        server { listen ${address} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; ${location} } }`,
    );
    const nginx = spawn(NGINX, ["-p", folder, "-c", "nginx.conf", "-e", "stderr"], { stdio: "inherit" });
    onTestFinished(() => nginx.kill());
    await eventually(() => fetch(`http://${address}`).then(({ status }) => status)).toBe(400);

    const { page, field, run, text, button, link } = await visit("#console", {
      url: `https://${address}/arrayview`,
      ignoreHTTPSErrors: true,
    });
    await field("Token").fill(readFileSync(file("secrets/write.token"), "utf8").trim());
    await page.keyboard.press("Enter");
    await run(`${STARS}; INSERT INTO stars VALUES (10, 10, 1); SELECT * FROM stars`);
    const [download] = await Promise.all([page.waitForEvent("download"), button("Download CSV").click()]);
    expect(readFileSync(await download.path(), "utf8")).toBe("\uFEFFra,dec,mag\n10,10,1\n");
    await link("Cluster").click();
    await text(".density .readout").toMatch(/^1 row mapped/);
    await button("Forget token").click();
    await text("main").toContain("needs a token");
    expect(await page.evaluate("localStorage.length + sessionStorage.length")).toBe(0);
  });
}
