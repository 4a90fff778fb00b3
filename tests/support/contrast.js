// For Playwright: each text in `part` whose contrast, as WCAG reckons it, is below 4.5:1.
(part) => {
  for (const animation of part.getAnimations({ subtree: true })) animation.cancel()
  const pen = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true })
  const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4)
  const luminance = (layers) => {
    for (const colour of ['white', ...layers]) {
      pen.fillStyle = colour
      pen.fillRect(0, 0, 1, 1)
    }
    const [red, green, blue] = [...pen.getImageData(0, 0, 1, 1).data].map((n) => linear(n / 255))
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05
  }
  const behind = (element) =>
    element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : []

  const faint = {}
  const texts = document.createTreeWalker(part, NodeFilter.SHOW_TEXT)
  while (texts.nextNode()) {
    const { parentElement: element, data } = texts.currentNode
    const ground = behind(element)
    const ratio = luminance(ground) / luminance([...ground, getComputedStyle(element).webkitTextFillColor])
    if (ratio < 4.5 && ratio > 1 / 4.5) faint[data] = ratio
  }
  return faint
}
