<?xml version="1.0"?>
<rss version="2.0" xmlns:g="http://base.google.com/ns/1.0">
  <channel>
    <title>Volt</title>
    <item>
      <g:id>v-1</g:id>
      <title>Brandwerk DX540T 18V cordless drill</title>
      <g:price>109.00 EUR</g:price>
      <link>https://volt.example/v-1</link>
    </item>
    <item>
      <g:id>v-2</g:id>
      <title>Aquaro KT7710 glass kettle 1.7 l</title>
      <g:price>9.90 EUR</g:price>
      <link>https://volt.example/v-2</link>
    </item>
    <item>
      <g:id>v-3</g:id>
      <title>Lumora Edge 7 128GB black</title>
      <g:price>449.00 EUR</g:price>
      <link>https://volt.example/v-3</link>
    </item>
    <item>
      <g:id>v-4</g:id>
      <title>Sonavo HB-220 wireless headphones</title>
      <g:price>59.00 EUR</g:price>
      <link>https://volt.example/v-4</link>
    </item>
    <item>
      <g:id>v-5</g:id>
      <title>Tostino TX-410 toaster</title>
      <g:price>29.00 EUR</g:price>
      <link>https://volt.example/v-5</link>
    </item>
  </channel>
</rss>
