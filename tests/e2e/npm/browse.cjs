// node browse.cjs URL...: drives the Chromium that listens on port 9222, and prints what each page shows.
const { chromium } = require("playwright-core");

async function main(urls) {
  const browser = await chromium.connectOverCDP("http://127.0.0.1:9222");
  const page = browser.contexts()[0].pages()[0];

  for (const url of urls) {
    await page.goto(url);
    if (await page.locator("button").count()) await page.click("button");
    console.log((await page.innerText("body")).trim());
  }
  await page.screenshot({ path: "page.png" });
  await browser.close(); // only the connection
}

main(process.argv.slice(2));
