package testserver

import (
	"context"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// StartChromium starts a headless browser until the test ends, or ends the test as [Require] does. It returns the context of
// a tab, for chromedp.Do.
func StartChromium(t testing.TB) context.Context {
	t.Helper()
	SkipIfShort(t)
	Require(t, CheckProgram("chromium", "apt-get install chromium"))
	// Its sandbox refuses to run as root, as a container does, and it opens only the test's own pages.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.NoSandbox,
		chromedp.Flag("no-proxy-server", true), chromedp.WSURLReadTimeout(2*time.Minute))
	browser, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	tab, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)
	Require(t, chromedp.Do(tab))
	return tab
}
